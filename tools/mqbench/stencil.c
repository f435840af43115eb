#include "stencil.h"

static size_t position_of(const struct buf *text, struct slice part) {
    const uint8_t *found = memmem(text->data, text->size, part.data, part.size);
    CRK_ASSERT(found != NULL);
    return (size_t)(found - text->data);
}

void stencil_write(struct stencil *s, struct send_builder *builder, const struct message *m,
                   const struct route_queue *queue, int64_t now_wall_ms, struct frame_writer *w) {
    if (s->fields.size > 0 && s->wall_ms == now_wall_ms) {
        uint8_t *copy = memcpy(buf_extend(w->out, s->fields.size), s->fields.data, s->fields.size);
        struct slice unique_key = send_next_unique_key(builder, now_wall_ms);
        memcpy(copy + s->keys_at, m->keys.data, m->keys.size);
        memcpy(copy + s->unique_key_at, unique_key.data, unique_key.size);
        return;
    }
    call_write_fields(send_build(builder, m, queue, now_wall_ms), w);
    s->fields.size = 0;
    buf_add(&s->fields, slice_skip(buf_slice(w->out), w->fields));
    s->wall_ms = now_wall_ms;
    s->keys_at = position_of(&s->fields, m->keys);
    s->unique_key_at = position_of(&s->fields, slice_text(builder->unique_key));
}
