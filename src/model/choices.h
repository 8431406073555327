/* The enums of choices.def. */
#pragma once

#define FIELDS "model/choices.def"
#include "model/declare.h"
