// Loaded into a child process with --require. Its clock then runs ahead by TEST_CLOCK_SHIFT milliseconds.
const shift = Number(process.env.TEST_CLOCK_SHIFT);
const now = Date.now.bind(Date);

globalThis.Date = new Proxy(Date, {
  construct: (target, args, newTarget) =>
    Reflect.construct(target, args.length > 0 ? args : [now() + shift], newTarget),
  get: (target, key) => (key === "now" ? () => now() + shift : Reflect.get(target, key)),
});
