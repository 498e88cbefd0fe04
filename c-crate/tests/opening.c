// One program, with `some` driver and with `none`. The CPU works under both.

#include "expect.h"

int main(int count, char **arguments) {
    const DLDevice cpu = {kDLCPU, 0}, first_gpu = {kDLCUDA, 0}, no_such_gpu = {kDLCUDA, 99};
    selp_device *device;
    EXPECT(count == 2);
    if (strcmp(arguments[1], "none") == 0) {
        REFUSED(selp_device_new(first_gpu, NULL, &device), NO_DEVICE, "libcuda.so.1");
        EXPECT(device == NULL);
    } else {
        OK(selp_device_new(first_gpu, NULL, &device));
        OK(selp_device_synchronize(device));
        selp_device_free(device);
        REFUSED(selp_device_new(no_such_gpu, NULL, &device), NO_DEVICE, "99");
    }
    OK(selp_device_new(cpu, NULL, &device));
    selp_device_free(device);
    return 0;
}
