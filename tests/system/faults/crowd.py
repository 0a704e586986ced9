"""Opens COUNT tunnels to the echo server at once, and has each of them answer once all are open."""

import asyncio
import resource
import sys


async def open_tunnel(gate):
    async with gate:
        reader, writer = await asyncio.open_connection("127.0.0.1", 3128)
        writer.write(b"CONNECT ok.test:7 HTTP/1.1\r\nHost: ok.test:7\r\n\r\n")
        await reader.readuntil(b"hello from ok.test\n")
        return reader, writer


async def main(count):
    gate = asyncio.Semaphore(50)
    tunnels = await asyncio.gather(*(open_tunnel(gate) for _ in range(count)))
    for number, (_, writer) in enumerate(tunnels):
        writer.write(b"%d\n" % number)
    answers = [int(await reader.readline()) for reader, _ in tunnels]
    assert answers == list(range(count))
    for _, writer in tunnels:
        writer.close()
    print(len(answers))


most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
asyncio.run(main(int(sys.argv[1])))
