/* What takes the place of a secret. */
#pragma once

#define MASK "***"
/* A job's name is a folder's too, so the mask there is this. */
#define MASK_IN_NAME "___"
