"""Puts TLS in front of a port.

usage: unwrap.py ADDRESS PORT CERTIFICATE_FOLDER PLAIN_PORT
"""

import asyncio
import contextlib
import ssl
import sys

ADDRESS, PORT, FOLDER, PLAIN_PORT = sys.argv[1:]


async def carry(reader, writer):
    with contextlib.closing(writer), contextlib.suppress(OSError):
        while data := await reader.read(65536):
            writer.write(data)
            await writer.drain()


async def serve(reader, writer):
    plain_reader, plain_writer = await asyncio.open_connection(ADDRESS, PLAIN_PORT)
    await asyncio.gather(carry(reader, plain_writer), carry(plain_reader, writer))


async def main():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(f"{FOLDER}/server.crt", f"{FOLDER}/server.key")
    server = await asyncio.start_server(serve, ADDRESS, PORT, ssl=context)
    await server.serve_forever()


asyncio.run(main())
