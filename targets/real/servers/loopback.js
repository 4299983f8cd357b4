// Preloaded into server-everything, which would otherwise listen on every interface.
import { Server } from "node:net";

const listenAnywhere = Server.prototype.listen;

/** @type {(this: Server, ...args: any[]) => Server} */
Server.prototype.listen = function (port, ...rest) {
  return listenAnywhere.call(this, { port: Number(port), host: "127.0.0.1" }, rest.at(-1));
};
