import { Client, SeqdError } from "@seqd/client";

declare const process: { argv: string[] };

const seqd = new Client(process.argv[2]);
const first: number = await seqd.next("u:1");
console.log(first, await seqd.nextN("u:1", 3), await seqd.nextBatch(["u:1", "u:2"]));

const watcher = seqd.watch();
watcher.add("room:7", 0);
await seqd.write("room:7", (id) => console.log("stored", id));
for await (const change of watcher) {
  console.log(change);
  break;
}
console.log(await seqd.sync("room:7", 0));

const id: bigint = await seqd.generate();
console.log(typeof id, (await seqd.decode("default", id)).plain === id);

// @ts-expect-error A key is a string.
await seqd.next(7).catch((error: unknown) => console.log(error instanceof SeqdError && error.code));
seqd.close();
