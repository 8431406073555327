/* The native layer, made with libdw. */
#pragma once

#include "profile/native.h"

extern const struct native_layer libdw_layer;
