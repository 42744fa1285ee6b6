from tests.support.uploads import filed, upload


async def test_uploads_stream_to_a_blob_store_on_s3(own_stack, s3):
    stack = await own_stack(blob_url=f"s3://{s3.bucket({})}")
    await stack.start_worker()
    api = await stack.sign_in()
    files = {"short.txt": b"Few words", "in-parts.txt": b"Many lines" + b"\n" * (11 << 20)}

    await upload(api, *files.items())

    documents = await filed(api)
    assert {name: await (await api.get(each.original.url)).read() for name, each in documents.items()} == files
