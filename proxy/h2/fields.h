/* Between the fields of HTTP/2 and struct http_message. */
#pragma once

#include "proxy/h2/state.h"

/* A block of fields from the peer: a head, or after the final head the trailers. */
void h2_fields_begin(struct h2_stream *stream);
/* Returns false if the stream must be reset. */
bool h2_fields_add(struct h2_stream *stream, const char *name, size_t name_length,
                   const char *value, size_t value_length);
void h2_fields_end(struct h2_stream *stream);

typedef VEC(nghttp2_nv) h2_field_list;

/* The list lies in the arena and points into `head`. `site` is NULL for a response. */
h2_field_list h2_fields_of_head(struct arena *arena, const struct http_message *head,
                                const struct http_site *site);
/* The list and its texts lie in the arena. */
h2_field_list h2_fields_of_trailers(struct arena *arena, const http_fields *trailers);
