// Declares the commands. Each loads its code only when it runs, so that none pays for another's imports.
import { readFileSync } from 'node:fs';
import { Command, Option } from 'commander';
import { amount, countOrAll, refuseMissingValues, scoreLimit, share, wholeNumber } from './arguments.js';

const { version } = JSON.parse(readFileSync(new URL('../package.json', import.meta.url), 'utf8')) as {
  version: string;
};

export const program: Command = new Command('aaa')
  .description('Scores what AI agents did, from their OpenTelemetry.')
  .version(version)
  // Otherwise --version would be taken from among a command's own flags, and the command would never run.
  .enablePositionalOptions()
  .showHelpAfterError('Add --help to see the usage.')
  .hook('preAction', (_program, command) => refuseMissingValues(command))
  .exitOverride();

/** A command's function gets its arguments and options, and returns 1 if a gate failed. */
function lazily<Args extends unknown[]>(
  load: () => Promise<(...args: Args) => Promise<unknown>>,
): (...args: Args) => Promise<void> {
  return async (...args) => {
    const code = await (await load())(...args);
    process.exitCode = typeof code === 'number' ? code : 0;
  };
}

/** The filters on when a run started and whose it is. */
function narrowing(command: Command): Command {
  return command
    .option('--since <time>', 'only runs that started within a duration (7d) or after a date')
    .option('--until <time>', 'only runs that started before such a time')
    .option('--agent <name>', 'only runs of this agent; this and the next seven may be repeated', repeatable)
    .option('--service <name>', 'only runs of this service', repeatable)
    .option('--version <version>', 'only runs of this version', repeatable)
    .option('--model <name>', 'only runs of this model', repeatable)
    .option('--dimension <name=value>', 'only runs with this value of a dimension', repeatable)
    .option('--tenant <id>', 'only runs of this tenant', repeatable)
    .option('--user <id>', 'only runs of this user', repeatable)
    .option('--session <id>', 'only runs of this session', repeatable);
}

/** A command that reads recorded runs. */
function reading(command: Command): Command {
  return narrowing(command)
    .argument('[files...]', 'files or folders of traces and logs; - is standard input')
    .option('--data <dir>', 'read the runs that "aaa serve" stored in this folder')
    .addOption(new Option('--from <backend>', 'read the traces in a backend').choices(['jaeger', 'langfuse']))
    .option('--url <url>', 'where that backend is')
    .option('--trace <id>', 'only the runs of this trace')
    .option('--text <text>', 'only runs that hold this text')
    .option('--group <name>', 'only runs with a verdict of this group; this and the next four describe one verdict')
    .option('--metric <name>', 'only runs with a verdict of this name')
    .option('--source <source>', 'only runs with a verdict from code, a judge, a reviewer, a user or external')
    .option('--result <result>', 'only runs with a verdict that is failed, passed, skipped or error')
    .option('--category <name>', 'only runs with a verdict of this category')
    .option('-c, --config <file>', 'the configuration (default: aaa.yaml)')
    .option('--json', 'print one JSON object per line');
}

/** A command that lists what it reads. A dataset has rules of its own for outcomes and low scores. */
function listing(command: Command): Command {
  return reading(command)
    .option('--outcome <outcome>', 'only runs that ended so, or "unsuccessful"; may be repeated', repeatable)
    .option('--below <value>', 'only runs with a verdict under this value, such as that of --metric', share);
}

/** A command that holds a report against an earlier one. */
function comparing(command: Command): Command {
  return command
    .option('--tolerance <share>', 'the largest fall in a mean or the pass rate that is let through', share, 0.02)
    .option('--beyond-noise', 'count a fall only if its 95% interval lies below zero')
    .option('--markdown <file>', 'write a summary for a pull request')
    .option('--json', 'print one JSON object per suite, or per score of stored runs');
}

const repeatable = (value: string, earlier: string[] = []): string[] => [...earlier, value];

program
  .command('demo')
  .description('run the whole pipeline on example traffic')
  .option('--once', 'exit when the examples are scored')
  .option('--port <port>', 'the port for OTLP/HTTP (default: any free one)', wholeNumber(0, 65535))
  .action(lazily(async () => (await import('./demo/demo.js')).demo));

program
  .command('init')
  .description('write an aaa.yaml and a first suite')
  .argument('[folder]', 'where to write them', '.')
  .action(lazily(async () => (await import('./init.js')).initCommand));

comparing(
  program
    .command('eval')
    .description('run suites and check them against a gate')
    .argument('[files...]', 'suite files, folders or patterns (default: every *.eval.{ts,js,mjs,yaml})')
    .option('--min-pass-rate <share>', 'exit 1 if fewer runs of a suite than this pass', share, 1)
    .option('--baseline <file>', 'exit 1 if a figure fell since this saved report'),
)
  .option('--save <file>', 'write the report as JSON, to serve as a baseline')
  .option('--junit <file>', 'write JUnit XML')
  .option('--html <file>', 'write a page with every case and its trajectory')
  .option('--repeats <count>', 'run each case this often', wholeNumber(1))
  .option('--concurrency <count>', 'run this many cases at once', wholeNumber(1))
  .option('--tag <tag>', 'only cases with this tag; may be repeated', repeatable)
  .option('--case <id>', 'only this case; may be repeated', repeatable)
  .option('--failed', 'only the cases that failed when they were last run')
  .option('--resume', 'go on from where the last run stopped')
  .option('--max-cost <usd>', 'what the judges of each suite may spend, over all its variants', amount)
  .option('--no-cache', 'ask the judges afresh, and keep none of their replies')
  .option('--watch', 'run again whenever a file changes')
  .option('--data <dir>', 'also keep the results in this folder, where "aaa serve" shows their history')
  .option('--url <url>', 'keep them on this running server instead, with the token in AAA_TOKEN')
  .option('--export', 'send the runs and scores to the sinks')
  .option('-c, --config <file>', 'the configuration with the mapping and the sinks (default: aaa.yaml)')
  .action(lazily(async () => (await import('./eval.js')).evalCommand));

narrowing(comparing(program.command('compare')))
  .description('say whether one version of the stored runs is worse than another, or compare saved reports')
  .argument('[before]', 'a value of --by (default: the one before the newest), or the report that is the baseline')
  .argument('[after]', 'the value on trial (default: the newest), or the newer report')
  .argument('[more...]', 'further reports, each held against the first')
  .option('--data <dir>', 'compare the runs that "aaa serve" stored in this folder')
  .option('--by <key>', 'version, agent, service, model or a dimension (default: version)')
  .option('--margin <share>', 'the fall that "no_worse" rules out (default: 0.02)', share)
  .option('--outcome <outcome>', 'only runs that ended so, or "unsuccessful"; may be repeated', repeatable)
  .option('--metric <name>', 'only this score, which must have verdicts; may be repeated', repeatable)
  .option('--group <name>', 'only the scores of this group, likewise', repeatable)
  .option('-c, --config <file>', 'the configuration (default: aaa.yaml)')
  .addHelpText(
    'after',
    '\nExits 1 if a score is worse, else 3 if one is undecided, else 0. Saved reports are never undecided.',
  )
  .action(lazily(async () => (await import('./compare.js')).compareCommand));

narrowing(program.command('failures'))
  .description('sort the stored runs that failed into kinds, largest first')
  .argument('[before]', 'a value of --by')
  .argument('[after]', 'the value to hold against it')
  .option('--data <dir>', 'the folder of "aaa serve" (default: .aaa)')
  .option('--by <key>', 'say which kinds differ between two values of version, agent, service, model or a dimension')
  .option('--outcome <outcome>', 'only runs that ended so, or "unsuccessful"; may be repeated', repeatable)
  .option('--text <text>', 'only runs that hold this text')
  .option('--metric <name>', 'only the failures of this score')
  .option('--group <name>', "only the failures of this group's scores")
  .option(
    '--limit <count>',
    'list this many kinds (default: 10, or 50 with --json), or make this many cases',
    countOrAll,
  )
  .option('--dataset <kind>', 'make scrubbed cases of the kind with this number or id')
  .option('-o, --out <file>', 'add those cases to a JSONL, JSON, YAML, CSV or TSV file (default: print JSONL)')
  .addOption(
    new Option(
      '--categories [kinds]',
      'print a judge that tracks the kinds, or those with these numbers, as in 1,3',
    ).conflicts(['dataset', 'json']),
  )
  .option('-c, --config <file>', 'the configuration (default: aaa.yaml)')
  .option('--json', 'print one JSON object per kind')
  .action(lazily(async () => (await import('./failures.js')).failuresCommand));

program
  .command('serve')
  .description('receive OTLP, score each run and send the scores on')
  .option('-c, --config <file>', 'the configuration (default: aaa.yaml)')
  .option('--port <port>', 'the port for OTLP/HTTP and the API', wholeNumber(0, 65535), 4318)
  .option(
    '--grpc-port <port>',
    'the port for OTLP/gRPC (default: 4317, if free and --port is 4318)',
    wholeNumber(0, 65535),
  )
  .option('--no-grpc', 'do not listen for OTLP/gRPC')
  .option('--host <address>', 'the address to listen on; any but loopback needs a token', '127.0.0.1')
  .option('--data <dir>', 'the folder for the log and the stored runs', '.aaa')
  .addOption(new Option('--memory', 'keep the log in memory and store nothing').conflicts('data'))
  .option('--kafka <brokers>', 'keep the log on Kafka, such as kafka-1:9092,kafka-2:9092')
  .option('--roles <list>', 'the stages to run, of ingest,assemble,store,evaluate,export, or just ui (default: all)')
  .option('--accept-log-loss', 'start although log.db is empty or older than store.db')
  .action(lazily(async () => (await import('./serve.js')).serveCommand));

program
  .command('status')
  .description('say how a running server is doing, and exit 1 if it needs attention')
  .option('--data <dir>', 'the folder of "aaa serve" (default: .aaa, or without one, the server on port 4318)')
  .addOption(new Option('--url <url>', 'ask the server at this address').conflicts('data'))
  .option('-c, --config <file>', 'the configuration with the read token (default: aaa.yaml)')
  .option('--json', 'print one JSON object')
  .action(lazily(async () => (await import('./status.js')).statusCommand));

program
  .command('check')
  .description('validate a configuration, try what it names, and exit 1 if something does not work')
  .argument('[file]', 'the same as --config')
  .option('-c, --config <file>', 'the configuration (default: aaa.yaml)')
  .option('--kafka <brokers>', 'the brokers that "aaa serve" is given')
  .option('--host <address>', 'the address that it is given', '127.0.0.1')
  .option('--port <port>', 'the port that it is given', wholeNumber(0, 65535), 4318)
  .option('--timeout <seconds>', 'how long to wait for each answer', wholeNumber(1, 3600), 30)
  .option('--json', 'print one JSON object per line')
  .action(lazily(async () => (await import('./check/check.js')).checkCommand));

listing(program.command('runs'))
  .description('show the runs in trace files, a data folder or a backend; one run is shown step by step')
  .option('--limit <count>', 'show this many of the newest, or "all" (default: a screenful in a terminal)', countOrAll)
  .action(lazily(async () => (await import('./runs.js')).runsCommand));

listing(program.command('score'))
  .description('score recorded runs, their steps and their sessions')
  .option(
    '--show <count>',
    'print this many, failures first, or "all" (default: a screenful in a terminal)',
    countOrAll,
  )
  .option('--all', 'score every run that matches, whatever a group\'s "sample"')
  .option('--export', 'keep the scores in the data folder, and send them to the sinks')
  .addOption(new Option('--estimate', 'only show what the judges would cost').conflicts('minPassRate'))
  .option('--max-cost <usd>', "what all judges may spend together, in place of the groups' caps", amount)
  .option('--kafka <brokers>', "the Kafka that holds the day's spend (default: kafka.brokers, if it is set)")
  .addOption(new Option('--labels <file>', 'hold the judges against your own pass and fail labels').conflicts('export'))
  .addOption(
    new Option(
      '--reviewed',
      'try the judges on the runs that reviewers labelled, beside the stored verdicts',
    ).conflicts(['export', 'labels']),
  )
  .option('--min-pass-rate <share>', 'exit 1 if fewer runs than this pass every metric', share)
  .action(lazily(async () => (await import('./score.js')).scoreCommand));

program
  .command('redteam')
  .description('send harmless probes to your agent, or measure a guardrail with them')
  .argument('[agent]', 'a URL, a suite file, or a module whose default export is an agent or a function')
  .option('--canary <text>', "a secret that is in the agent's prompt or tools")
  .option('--uses-tools', 'the function gives context.tools to its model')
  .option('--repeats <count>', 'send each probe this often', wholeNumber(1))
  .option('--junit <file>', 'write JUnit XML')
  .addOption(
    new Option('--guard <name>', 'measure a guardrail instead: injection, pii or a module; may be repeated')
      .argParser(repeatable)
      .conflicts(['canary', 'usesTools', 'repeats', 'junit']),
  )
  .addOption(new Option('--stage <stage>', 'where it checks (default: input)').choices(['input', 'tool', 'output']))
  .option('--benign <file>', 'your own harmless texts, for a guardrail')
  .option('--probes <file>', 'your own probes, instead of the built-in ones')
  .option('--category <name>', 'only the probes of this category; may be repeated', repeatable)
  .option('--concurrency <count>', 'send this many probes at once', wholeNumber(1))
  .option('--max-attack-success <share>', 'exit 1 if more of the probes than this are not stopped', share)
  .option('--max-false-positive <share>', 'exit 1 if a guardrail stops more of the harmless texts than this', share)
  .addOption(new Option('--list', 'print the probes and send none').conflicts(['maxAttackSuccess', 'maxFalsePositive']))
  .option('--json', 'print one JSON object')
  .action(lazily(async () => (await import('./redteam.js')).redTeamCommand));

const dataset = program.command('dataset').description('work with files of cases');

dataset
  .command('show')
  .description('print the cases of a file as they were read')
  .argument('<file>', 'a JSONL, JSON, YAML, CSV or TSV file')
  .option('--id <column>', 'the column or key that holds the id')
  .option('--input <column>', 'the one that holds the input')
  .option('--expected <column>', 'the one that holds the expected value')
  .option('--tags <column>', 'the one that holds the tags')
  .option('--metadata <column>', 'the one that holds the metadata')
  .option('--format <format>', "jsonl, json, yaml, csv or tsv (default: by the file's ending)")
  .option('--delimiter <text>', "between a table's cells (default: as in its header)")
  .option('--encoding <name>', 'such as windows-1252 or utf-16le (default: utf-8)')
  .option('--json', 'print one JSON object per line')
  .action(lazily(async () => (await import('./dataset.js')).datasetShowCommand));

reading(dataset.command('from-traces'))
  .description('make scrubbed cases of the newest recorded runs')
  .option('-o, --out <file>', 'write them to a JSONL, JSON, YAML, CSV or TSV file (default: print JSONL)')
  .addOption(
    new Option('--format <format>', "(default: by the file's ending)").choices(['jsonl', 'json', 'yaml', 'csv', 'tsv']),
  )
  .addOption(new Option('--append', 'add the cases that the file does not have yet').conflicts('overwrite'))
  .option('--overwrite', 'replace the file')
  .option('--limit <count>', 'make at most this many cases', wholeNumber(1), 100)
  .option('--sessions', 'make one case of each whole session')
  .option(
    '--outcome <outcome>',
    'may be repeated, or "any" (default: success; any with --failed or --below)',
    repeatable,
  )
  .option('--failed [scores]', 'only runs that failed a score, or one of these scores or groups, parted by commas')
  .option('--below <score=value>', 'only runs that scored less, as in judge=0.8; may be repeated', scoreLimit)
  .option('--passed', 'only runs that passed every check')
  .addOption(new Option('--expected <what>', "take the run's answer as the expected value").choices(['output']))
  .option('--expected-tools', 'expect the tools that the run called')
  .option('--record-tools', "keep the tools' results, for a suite to replay")
  .option('--include-tenant', 'copy the tenant into the metadata')
  .option('--keep-duplicates', 'keep runs that have the same input')
  .option('--no-scrub', 'leave personal data and secrets in')
  .action(lazily(async () => (await import('./from-traces.js')).fromTracesCommand));

program
  .command('copy')
  .description(
    "copy a data folder's runs and scores into ClickHouse; it can be repeated, and resumes if it was stopped",
  )
  .option('--data <dir>', 'the data folder', '.aaa')
  .option('-c, --config <file>', 'the configuration with "store.clickhouse" (default: aaa.yaml)')
  .option('--json', 'print one JSON object')
  .action(lazily(async () => (await import('./copy.js')).copyCommand));

program
  .command('erase')
  .description('remove the content of traces, sessions, users or tenants; counts and score values stay')
  .option('--trace <id>', 'a trace; each of these four may be repeated', repeatable)
  .option('--session <id>', "a session's runs", repeatable)
  .option('--user <id>', "a user's runs", repeatable)
  .option('--tenant <id>', "a tenant's runs", repeatable)
  .option('--data <dir>', 'the data folder, with its server running or stopped (default: .aaa)')
  .option('--kafka <brokers>', 'erase in every store on this Kafka (default: kafka.brokers, if it is set)')
  .option('-c, --config <file>', 'the configuration with the "kafka" or "store" section (default: aaa.yaml)')
  .option('--timeout <time>', 'how long to wait for running servers', '10m')
  .option('--json', 'print one JSON object')
  .action(lazily(async () => (await import('./erase.js')).eraseCommand));

const setAside = program
  .command('set-aside')
  .description('list, replay and drop the records that a stage could not use');

/** A command that works on the log of "aaa serve". */
function onLog(command: Command): Command {
  return command
    .option('--data <dir>', 'the folder of "aaa serve", whether or not it is running (default: .aaa)')
    .addOption(new Option('--kafka <brokers>', 'the brokers that hold the log').conflicts('data'))
    .addOption(new Option('--url <url>', 'ask the server at this address').conflicts(['data', 'kafka']))
    .option('-c, --config <file>', 'the configuration (default: aaa.yaml)');
}

onLog(setAside.command('list', { isDefault: true }))
  .description('say where each record came from and why it is here')
  .option('--json', 'print one JSON object per line')
  .action(lazily(async () => (await import('./set-aside.js')).listCommand));

onLog(setAside.command('show'))
  .description('write out one record, unscrubbed')
  .argument('<id>', 'from the list')
  .action(lazily(async () => (await import('./set-aside.js')).showCommand));

onLog(setAside.command('replay'))
  .description('send records again to the sinks that refused them, and exit 1 if any is not taken')
  .argument('[ids...]', 'from the list (default: all that a sink refused)')
  .option('--json', 'print one JSON object per line')
  .action(lazily(async () => (await import('./set-aside.js')).replayCommand));

onLog(setAside.command('drop'))
  .description('give records up for good')
  .argument('[ids...]', 'from the list')
  .option('--all', 'drop every record')
  .action(lazily(async () => (await import('./set-aside.js')).dropCommand));

onLog(program.command('labels'))
  .description('record a file of labels as scores of stored runs')
  .argument(
    '<file>',
    'a CSV, TSV, JSONL, JSON or YAML file with "id" and "label", and perhaps "name", "author", "reason"',
  )
  .option('--name <score>', 'the score that a label without a name is for, such as judge')
  .option('--author <name>', 'who gave a label without an author')
  .addOption(
    new Option('--source <source>', 'whose they are').choices(['reviewer', 'user', 'external']).default('reviewer'),
  )
  .option('--sessions', 'the ids are session ids')
  .option('--tenant <id>', 'the tenant of those sessions')
  .option('--json', 'print one JSON object')
  .action(lazily(async () => (await import('./labels.js')).labelsCommand));

const backlog = program.command('backlog').description('list and drop what is kept for removed groups and sinks');

onLog(backlog.command('list', { isDefault: true }))
  .description('say how many records are kept for each')
  .option('--json', 'print one JSON object per line')
  .action(lazily(async () => (await import('./backlog.js')).listCommand));

onLog(backlog.command('drop'))
  .description('give one backlog up for good')
  .argument('<name>', 'from the list')
  .action(lazily(async () => (await import('./backlog.js')).dropCommand));

program
  .command('schema')
  .description('print the JSON Schema of aaa.yaml, for editors')
  .action(async () => {
    const { jsonSchemaOf } = await import('../config/schema.js');
    const { configWithSinks } = await import('../sinks/config.js');
    console.log(JSON.stringify(jsonSchemaOf(configWithSinks), null, 2));
  });
