/* Holds random data on the device, and checks it for each line of its input. */
#include <gpud.h>

#include <err.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

static void check(gpud_status status) {
    if (status != GPUD_OK)
        errx(1, "%s", gpud_error_message());
}

int main(void) {
    char data[256], found[sizeof data], line[16];
    gpud_connection *gpu = NULL;
    gpud_buffer buffer = 0;
    if (getrandom(data, sizeof data, 0) != sizeof data)
        err(1, "getrandom");
    check(gpud_connect(NULL, &gpu));
    check(gpud_alloc(gpu, sizeof data, &buffer));
    check(gpud_write(gpu, buffer, 0, data, sizeof data));
    while (fgets(line, sizeof line, stdin)) {
        check(gpud_read(gpu, found, buffer, 0, sizeof found));
        puts(memcmp(found, data, sizeof data) == 0 ? "intact" : "changed");
        fflush(stdout);
    }
    gpud_disconnect(gpu);
    return 0;
}
