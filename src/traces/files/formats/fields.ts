export function camelCase(key: string): string {
  return key.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase());
}

export function textOf(value: unknown): string {
  return typeof value === 'string' ? value : '';
}
