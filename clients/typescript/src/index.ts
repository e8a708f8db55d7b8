export { Client } from "./client.js";
export { BatchError, SeqdError, type Code, type Failure } from "./errors.js";
export type * from "./types.js";
