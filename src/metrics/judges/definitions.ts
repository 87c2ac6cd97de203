// Judges as YAML names them, where `model` is a name under `models`.
import { modelNamed } from '../../llm/models.js';
import { OpenAIClient } from '../../llm/openai.js';
import { type Definition, parseOptions } from '../built-in/define.js';
import { createJudge, type JudgeKind, optionsOf } from './llm-judge.js';
import { RUBRICS } from './rubrics.js';

function judgeDefinition(key: JudgeKind): Definition {
  const shape = { options: optionsOf(key), main: key === 'llmJudge' ? 'rubric' : 'model' };
  return {
    key,
    ...shape,
    create(given, models) {
      const { model, ...options } = parseOptions(shape, given).data as { model?: string };
      return createJudge(key, new OpenAIClient(modelNamed(models, model, key)), options);
    },
  };
}

export const judgeDefinitions: Definition[] = (['llmJudge', ...Object.keys(RUBRICS)] as JudgeKind[]).map(
  judgeDefinition,
);
