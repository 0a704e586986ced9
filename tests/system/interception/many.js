// usage: node many.js HOST:PORT COUNT
// Asks for a page that many times at once, over one connection that offers only HTTP/2.
const http = require("http");
const http2 = require("http2");
const tls = require("tls");

const [site, count] = process.argv.slice(2);

async function get(session) {
  const request = session.request({ ":path": "/", authorization: `Bearer ${process.env.TOKEN}` });
  return (await request.toArray()).join("");
}

async function askAll(_response, socket) {
  const secure = tls.connect({ socket, servername: site.split(":")[0], ALPNProtocols: ["h2"] });
  const session = http2.connect(`https://${site}`, { createConnection: () => secure });
  const bodies = await Promise.all(Array.from({ length: count }, () => get(session)));
  const wrong = bodies.filter((body) => body !== "a page\n");
  console.log(`${count - wrong.length} pages`, ...new Set(wrong));
  session.close();
}

http.request({ host: "127.0.0.1", port: 3128, method: "CONNECT", path: site }).on("connect", askAll).end();
