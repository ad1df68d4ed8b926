"""Settings that the quick and the long run share."""

# The cap, on a device that says it is AMD's, so that launches with no local size are padded too.
AS_AMD = {"CAP_LAYER_LIMIT": 256, "CAP_LAYER_VENDOR": 0x1002, "CAP_LAYER_GPU": 1}

ANY_SIZE = {"OCLGRIND_MAX_WGSIZE": 4096}
