/* Adds up the clients of a card: who is on it, with how much memory, and how busy they keep its engines. */
#pragma once

#include "sensors/drm/holders.h"

/* Fills in the card's users and busy shares. While the card sleeps, their last readings stand. */
void clients_read(struct card *card, struct holders *holders, const struct cards *cards, const struct sensing *sensing);
