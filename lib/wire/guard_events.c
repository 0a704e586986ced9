#include "lib/wire/guard_events.h"

#include "lib/base/io.h"
#include "lib/wire/message.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    SLOTS = 256, /* divides the range of the counters */
    SLOT_BYTES = 244,
    DRAIN_LIMIT = 4096, /* more than the socket holds; commands could go on filling it */
};

struct slot {
    uint32_t type;
    uint32_t after; /* how many events had gone as messages */
    uint32_t length;
    char texts[SLOT_BYTES]; /* each with its NUL */
};

struct event_ring {
    atomic_uint written;
    atomic_uint read;
    atomic_bool accepted;  /* the supervisor has mapped it */
    atomic_bool announced; /* and has been told of news that it has yet to look for */
    struct slot slots[SLOTS];
};

static struct event_ring *map_ring(int file)
{
    void *ring = mmap(NULL, sizeof(struct event_ring), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

    return ring == MAP_FAILED ? NULL : ring;
}

static bool announce(const struct event_sender *sender, int file)
{
    return TEMP_FAILURE_RETRY(message_send_number(sender->socket, LIST_RING, 0, file) ? 0 : -1) ==
           0;
}

static void offer_ring(struct event_sender *sender)
{
    AUTO_CLOSE int file = memfd_create("events", MFD_CLOEXEC);

    sender->offered = true;
    if (ftruncate(file, sizeof(struct event_ring)) == 0 && (sender->ring = map_ring(file)))
        announce(sender, file);
}

bool event_send(struct event_sender *sender, enum guard_list type, const string_list *texts)
{
    bool sent = list_send(sender->socket, type, texts, 0);

    sender->sent += sent;
    return sent;
}

static bool fill_slot(struct event_sender *sender, enum guard_list type, const string_list *texts)
{
    struct event_ring *ring = sender->ring;

    if (!ring || !ring->accepted || ring->written - ring->read >= SLOTS)
        return false;
    struct slot *slot = &ring->slots[ring->written % SLOTS];
    size_t length = 0;
    VEC_EACH (text, texts) {
        size_t size = strlen(*text) + 1;
        if (size > SLOT_BYTES - length)
            return false;
        memcpy(slot->texts + length, *text, size);
        length += size;
    }
    slot->type = type;
    slot->after = sender->sent;
    slot->length = (uint32_t)length;
    ring->written++;
    return true;
}

static bool put_in_ring(struct event_sender *sender, enum guard_list type, const string_list *texts)
{
    pthread_mutex_lock(&sender->lock);
    if (!sender->offered)
        offer_ring(sender);
    bool fits = fill_slot(sender, type, texts);
    pthread_mutex_unlock(&sender->lock);
    return fits;
}

bool event_post(struct event_sender *sender, enum guard_list type, const string_list *texts)
{
    return put_in_ring(sender, type, texts)
               ? atomic_exchange(&sender->ring->announced, true) || announce(sender, -1)
               : event_send(sender, type, texts);
}

bool event_leave(struct event_sender *sender, enum guard_list type, const string_list *texts)
{
    return put_in_ring(sender, type, texts) || event_send(sender, type, texts);
}

/* Up to those that came after a message which has not been taken yet. */
static void take_slots(const struct event_receiver *receiver, struct arena *arena,
                       event_taker *take, void *owner)
{
    struct event_ring *ring = receiver->ring;

    for (int left = SLOTS; ring && left && ring->read != ring->written; left--) {
        struct slot slot = ring->slots[ring->read % SLOTS];
        if ((int)(slot.after - receiver->received) > 0)
            return;
        ring->read++;
        bool is_whole = slot.length - 1 < SLOT_BYTES && !slot.texts[slot.length - 1];
        take(owner, &(struct received_list){
                        slot.type,
                        string_list_split(arena, is_whole ? slot.texts : NULL, slot.length), -1});
    }
}

bool event_drain(struct event_receiver *receiver, int socket, event_taker *take, void *owner)
{
    struct arena arena = {0};
    struct received_list event;
    bool lasts = true;

    for (int left = DRAIN_LIMIT; left; left--) {
        if (!list_receive(socket, &event, &arena, MSG_DONTWAIT) && errno != EBADMSG) {
            lasts = errno == EAGAIN;
            break;
        }
        if (event.type != LIST_RING) {
            take_slots(receiver, &arena, take, owner);
            receiver->received++;
            take(owner, &event);
        } else if (!receiver->ring && (receiver->ring = map_ring(event.answers))) {
            receiver->ring->accepted = true;
        }
        io_close(&event.answers);
    }
    if (receiver->ring)
        receiver->ring->announced = false;
    take_slots(receiver, &arena, take, owner);
    arena_free(&arena);
    return lasts;
}
