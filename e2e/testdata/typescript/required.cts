import seqd = require("@seqd/client");

declare const process: { argv: string[] };

const client = new seqd.Client(process.argv[2]);
void client.next("u:1").then(console.log).finally(() => client.close());
