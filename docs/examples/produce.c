/* Sends each argument to the topic Orders, through the NameServers in $NAMESRV_ADDR. */
#include <crocket/crocket.h>
#include <stdio.h>
#include <string.h>

static crk_status send_order(crk_producer *producer, const char *text) {
    crk_message *message = crk_message_new("Orders", text, strlen(text));
    crk_receipt *receipt = NULL;
    crk_status status = crk_message_set_tag(message, "placed");
    if (status == CRK_OK) status = crk_producer_send(producer, message, &receipt);
    if (status == CRK_OK) printf("sent %s as %s\n", text, crk_receipt_id(receipt));
    crk_receipt_free(receipt);
    crk_message_free(message);
    return status;
}

int main(int argc, char **argv) {
    crk_producer *producer;
    crk_status status = crk_producer_open(NULL, "shop", NULL, &producer);
    for (int i = 1; i < argc && status == CRK_OK; i++) status = send_order(producer, argv[i]);
    if (status != CRK_OK) fprintf(stderr, "produce: %s\n", crk_last_error());
    crk_producer_close(producer, 3000);
    return status == CRK_OK ? 0 : 1;
}
