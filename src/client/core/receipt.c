#include "client/core/receipt.h"

#include <stdlib.h>

#include "common/protocol/codes.h"

crk_receipt *receipt_copy(const crk_receipt *receipt) {
    crk_receipt moved = *receipt;
    const char **texts[] = {&moved.id, &moved.queue.topic, &moved.queue.broker,
                            &moved.recall_handle};
    size_t size = sizeof moved;
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++) size += slice_text(*texts[i]).size + 1;
    crk_receipt *copy = mem_resize(NULL, 1, size);
    char *room = (char *)(copy + 1);
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
        if (*texts[i] == NULL) continue;
        size_t text_size = strlen(*texts[i]) + 1;
        *texts[i] = memcpy(room, *texts[i], text_size);
        room += text_size;
    }
    *copy = moved;
    return copy;
}

crk_durability receipt_durability_of(int32_t result) {
    switch (result) {
    case RESULT_FLUSH_DISK_TIMEOUT: return CRK_FLUSH_DISK_TIMEOUT;
    case RESULT_FLUSH_SLAVE_TIMEOUT: return CRK_FLUSH_SLAVE_TIMEOUT;
    case RESULT_SLAVE_NOT_AVAILABLE: return CRK_SLAVE_NOT_AVAILABLE;
    default: return CRK_SEND_OK;
    }
}

/* Nothing vouches for a message that has no receipt. */
crk_durability crk_receipt_durability(const crk_receipt *receipt) {
    return receipt != NULL ? receipt->durability : CRK_FLUSH_DISK_TIMEOUT;
}

const char *crk_receipt_id(const crk_receipt *receipt) {
    return receipt != NULL ? receipt->id : NULL;
}

const crk_queue *crk_receipt_queue(const crk_receipt *receipt) {
    return receipt != NULL ? &receipt->queue : NULL;
}

int64_t crk_receipt_offset(const crk_receipt *receipt) {
    return receipt != NULL ? receipt->offset : -1;
}

const char *crk_receipt_recall_handle(const crk_receipt *receipt) {
    return receipt != NULL ? receipt->recall_handle : NULL;
}

void crk_receipt_free(crk_receipt *receipt) {
    free(receipt);
}
