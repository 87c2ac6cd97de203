/** How many export queues hold a full batch. Runs give way to the event loop while any does, so it can be sent. */
export const backlog = { queues: 0 };
