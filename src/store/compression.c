#include "store/compression.h"

#include <zlib.h>

#define CHUNK_BYTES 16384

bool compression_pack(const struct buffer *plain, struct buffer *packed)
{
    /* A small window keeps zlib's working memory near 30 KB. */
    z_stream stream = {.next_in = (Bytef *)plain->data, .avail_in = (uInt)plain->size};
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, 12, 4, Z_DEFAULT_STRATEGY) != Z_OK)
        return false;
    stream.avail_out = (uInt)deflateBound(&stream, plain->size);
    stream.next_out = (Bytef *)buffer_reserve(packed, stream.avail_out);
    bool done = deflate(&stream, Z_FINISH) == Z_STREAM_END;
    buffer_truncate(packed, stream.total_out);
    deflateEnd(&stream);
    return done;
}

bool compression_unpack(const void *packed, size_t size, size_t most, struct buffer *plain)
{
    z_stream stream = {.next_in = (Bytef *)packed, .avail_in = (uInt)size};
    int status = inflateInit(&stream);
    while (status == Z_OK && plain->size <= most) {
        stream.next_out = (Bytef *)buffer_reserve(plain, CHUNK_BYTES);
        stream.avail_out = CHUNK_BYTES;
        status = inflate(&stream, Z_NO_FLUSH);
        buffer_truncate(plain, stream.total_out);
    }
    inflateEnd(&stream);
    return status == Z_STREAM_END && plain->size <= most;
}
