#include "observe/devices.h"

#include "base/system.h"
#include "driver/queries.h"
#include "observe/journal.h"
#include "observe/json.h"

static clspec_mutex clspec_devices_lock = CLSPEC_UNLOCKED;
static struct {
    clspec_buffer handles; /* cl_device_id; an id is an index plus 1 */
    uint64_t process;      /* whose log has them */
} clspec_saved_devices;

static void clspec_json_device_text(clspec_buffer *json, const char *key, cl_device_id device, cl_uint what)
{
    clspec_buffer text = CLSPEC_EMPTY_BUFFER;
    clspec_json_text(json, key, CLSPEC_FETCH(&text, GetDeviceInfo, device, what) ? text.data : "");
    clspec_free_buffer(&text);
}

static void clspec_describe_device(clspec_buffer *json, cl_device_id device)
{
    clspec_buffer platform = CLSPEC_EMPTY_BUFFER;
    uint64_t type;
    cl_uint bits;
    clspec_start_record(json, "device");
    clspec_json_device_text(json, "name", device, CL_DEVICE_NAME);
    clspec_json_device_text(json, "vendor", device, CLSPEC_CL_DEVICE_VENDOR);
    clspec_json_text(json, "platform", clspec_platform_text(device, CL_PLATFORM_NAME, &platform));
    clspec_json_device_text(json, "version", device, CL_DEVICE_VERSION);
    clspec_json_device_text(json, "driver", device, CL_DRIVER_VERSION);
    clspec_json_number(json, "type", CLSPEC_ASK(type, GetDeviceInfo, device, CL_DEVICE_TYPE) ? type : 0);
    clspec_json_number(json, "address_bits",
                       CLSPEC_ASK(bits, GetDeviceInfo, device, CLSPEC_CL_DEVICE_ADDRESS_BITS) ? bits : 0);
    clspec_free_buffer(&platform);
}

uint64_t clspec_save_device(cl_device_id device)
{
    clspec_buffer json = CLSPEC_EMPTY_BUFFER, *handles = &clspec_saved_devices.handles;
    size_t index = 0;
    clspec_describe_device(&json, device);
    clspec_lock(&clspec_devices_lock);
    if (clspec_saved_devices.process != clspec_process_id())
        handles->size = 0;
    clspec_saved_devices.process = clspec_process_id();
    while (index < CLSPEC_COUNT(*handles, cl_device_id) && CLSPEC_ITEMS(*handles, cl_device_id)[index] != device)
        index++;
    if (index == CLSPEC_COUNT(*handles, cl_device_id)) {
        clspec_append(handles, (const void *)&device, sizeof(cl_device_id));
        json.failed |= handles->failed;
        clspec_json_number(&json, "id", index + 1);
        clspec_write_record(&json);
    }
    clspec_unlock(&clspec_devices_lock);
    clspec_free_buffer(&json);
    return index + 1;
}
