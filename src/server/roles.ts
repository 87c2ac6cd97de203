import { AaaError } from '../core/errors.js';

export const ROLES = ['ingest', 'assemble', 'store', 'evaluate', 'export'] as const;
export type Role = (typeof ROLES)[number];

/** It runs no stage. Such a process only serves the pages and the API. */
const UI = 'ui';

export function parseRoles(list: string): Role[] {
  const roles = [...new Set(list.split(',').map((role) => role.trim().toLowerCase()))].filter((role) => role !== UI);
  const unknown = roles.find((role) => !ROLES.includes(role as Role));
  if (unknown === undefined) return roles as Role[];
  throw new AaaError('invalid_roles', {
    message: `"${unknown}" is not a role. Choose from ${[...ROLES, UI].join(', ')}.`,
  });
}
