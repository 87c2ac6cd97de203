// Keeps Vitest from using the configuration of the folders above.
export default {};
