/* Stands in for the core driver. It hands each inference to the process at its standard streams. */
#include "ethosu_driver.h"

#include <stdio.h>

struct ethosu_driver {
    int is_reserved;
};

static struct ethosu_driver only;

struct ethosu_driver *ethosu_reserve_driver(void)
{
    return only.is_reserved++ ? NULL : &only;
}

void ethosu_release_driver(struct ethosu_driver *driver)
{
    driver->is_reserved = 0;
}

static void send_block(uint64_t address, uint64_t size)
{
    fwrite(&address, sizeof address, 1, stdout);
    fwrite(&size, sizeof size, 1, stdout);
    if (size) {
        fwrite((const void *)(uintptr_t)address, 1, (size_t)size, stdout);
    }
}

/* It sends the commands and the three regions. A status comes back, and the scratch memory. */
int ethosu_invoke_v3(struct ethosu_driver *driver, const void *payload, const int payload_size,
                     uint64_t *const addresses, const size_t *sizes, const int count, void *user)
{
    (void)user;
    if (!driver->is_reserved || count < 3 || count > 8) {
        return -1;
    }
    send_block((uintptr_t)payload, (uint64_t)payload_size);
    for (int region = 0; region < 3; region++) {
        send_block(addresses[region], sizes[region]);
    }
    fflush(stdout);
    const int status = getchar();
    const size_t got = fread((void *)(uintptr_t)addresses[1], 1, sizes[1], stdin);
    return status == 0 && got == sizes[1] ? 0 : -1;
}
