/* Preloaded into a daemon, answers its name look-ups from the "address name" lines of the file
 * $MOCK_HOSTS, which is read each time. No look-up ever leaves the process. */
#include <dlfcn.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef int resolver(const char *, const char *, const struct addrinfo *, struct addrinfo **);

int getaddrinfo(const char *name, const char *service, const struct addrinfo *req,
                struct addrinfo **pai) {
    char address[64], known[256];
    const char *path = getenv("MOCK_HOSTS");
    FILE *hosts = name != NULL && path != NULL ? fopen(path, "re") : NULL;
    while (hosts != NULL && fscanf(hosts, "%63s %255s", address, known) == 2) {
        if (strcmp(known, name) != 0) continue;
        name = address;
        break;
    }
    if (hosts != NULL) fclose(hosts);
    struct addrinfo numeric = req != NULL ? *req : (struct addrinfo){0};
    numeric.ai_flags |= AI_NUMERICHOST;
    return ((resolver *)dlsym(RTLD_NEXT, "getaddrinfo"))(name, service, &numeric, pai);
}
