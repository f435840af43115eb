#include "broker/clients/census.h"

#include "broker/clients/internal.h"

void clients_for_each(struct clients *clients, member_reader *reader, void *context) {
    uv_rwlock_rdlock(&clients->lock);
    LIST_FOR_EACH (link, &clients->members.by_age)
        reader(context, CONTAINER_OF(link, struct member, by_age));
    uv_rwlock_rdunlock(&clients->lock);
}
