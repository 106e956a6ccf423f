/*
 * Ties a profile to the builds that ran, where a recording has only paths. The file at a path
 * will be another one day.
 */
#pragma once

#include "core/profile/profile.h"
#include "symbolize/binaries.h"

/*
 * Gives each module that ran and has no build id that of its file, or else, on request, a digest of
 * its code. Modules can then be equal, so the profile has to be merged.
 */
void builds_identify(struct profile *profile, struct binaries *binaries, bool with_digests);

/* Fails if the file that is found for a module does not have the module's digest. */
bool builds_check(const struct modules *modules, struct binaries *binaries, GError **error);
