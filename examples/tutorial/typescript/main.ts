// The tutorial's backend sends, syncs and pushes messages.
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { text as readText } from "node:stream/consumers";

import { Client, SeqdError, type State } from "@seqd/client";

interface Message {
  id: number;
  uid: string;
  text: string;
}

const seqd = new Client(process.argv[2]);
const watcher = seqd.watch();
const inboxes = new Map<string, Map<string, Message>>(); // by key, then by UID
const devices = new Map<string, Set<ServerResponse>>();

function store(key: string, message: Message): void {
  const inbox = inboxes.get(key) ?? new Map<string, Message>();
  inboxes.set(key, inbox);
  if (message.id > (inbox.get(message.uid)?.id ?? 0)) inbox.set(message.uid, message);
}

function fetchMessages(key: string, after: number, upTo: number): Message[] {
  const all = [...(inboxes.get(key)?.values() ?? [])];
  return all.filter(({ id }) => after < id && id <= upTo).toSorted((x, y) => x.id - y.id);
}

function send(key: string, uid: string, text: string): Promise<number> {
  return seqd.write(key, (id) => store(key, { id, uid, text }));
}

interface Page {
  state: State;
  cursor: number;
  messages: Message[];
}

async function sync(key: string, cursor: number): Promise<Page> {
  const { state, settled } = await seqd.sync(key, cursor);
  return { state, cursor: Math.max(cursor, settled), messages: fetchMessages(key, cursor, settled) };
}

async function wakeDevices(): Promise<void> {
  for await (const { key } of watcher) {
    for (const device of devices.get(key) ?? []) {
      // A full buffer has a wake-up waiting.
      if (!device.writableNeedDrain) device.write("data: sync\n\n");
    }
  }
}

function push(device: ServerResponse, key: string): void {
  watcher.add(key, 0);
  const connected = devices.get(key) ?? new Set<ServerResponse>();
  devices.set(key, connected.add(device));
  device.writeHead(200, { "Content-Type": "text/event-stream" }).flushHeaders();
  device.on("close", () => {
    connected.delete(device);
    if (connected.size > 0) return;
    devices.delete(key);
    watcher.remove(key);
  });
}

function reply(response: ServerResponse, status: number, value: unknown): void {
  response.writeHead(status, { "Content-Type": "application/json" }).end(`${JSON.stringify(value)}\n`);
}

async function route(request: IncomingMessage, response: ServerResponse): Promise<void> {
  const [, name, key, last] = (request.url ?? "").split("/").map(decodeURIComponent);
  const asked = `${request.method} ${name}`;
  if (asked === "POST send" && last) reply(response, 200, await send(key, last, await readText(request)));
  else if (asked === "GET sync" && last) reply(response, 200, await sync(key, Number(last)));
  else if (asked === "GET push" && key) push(response, key);
  else reply(response, 404, "not found");
}

createServer((request, response) => {
  route(request, response).catch((error: unknown) => {
    const invalid = error instanceof URIError || (error instanceof SeqdError && error.code === "INVALID_ARGUMENT");
    reply(response, invalid ? 400 : 503, String(error));
  });
}).listen(Number(process.argv[3]), "127.0.0.1");
await wakeDevices();
