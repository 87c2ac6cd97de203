import { ledgerContract } from '../pipeline/ledger-contract.js';
import { openLog, ownTopics } from './support/kafka.js';

ledgerContract('Kafka', async () => {
  const section = ownTopics();
  return [await openLog(section), await openLog(section)];
});
