// How figures are written, in the reports and in the browser alike.

/** A failure is never rounded up to 100%, nor a pass down to 0%. */
export function percent(share: number, digits = 1): string {
  const step = 10 ** -digits;
  const shown = share > 0 && share < 1 ? Math.min(Math.max(share * 100, step), 100 - step) : share * 100;
  return `${shown.toFixed(digits)}%`;
}

export function signed(value: number): string {
  return `${value < 0 ? '' : '+'}${value.toFixed(3)}`;
}

export function range([low, high]: readonly [number, number], show: (value: number) => string): string {
  return `${show(low)} to ${show(high)}`;
}
