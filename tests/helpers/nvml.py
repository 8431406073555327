"""What tests need to know of the stand-in for NVML: its error codes and UUIDs."""

UUIDS = [f"GPU-{index:02x}5ca1ab-0000-4000-8000-000000000000" for index in range(4)]

NOT_SUPPORTED, NO_PERMISSION, NO_DRIVER, LOST, MISMATCH = 3, 4, 9, 15, 18


def job(*steps):
    return ["sh", "-c", "; ".join(steps)]
