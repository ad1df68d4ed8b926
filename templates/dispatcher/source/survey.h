/* Checks that what gen assumed still holds for the source, headers and options of one build. */

#pragma once

#include "base/buffer.h"
#include "source/switches.h"

typedef struct {
    unsigned char digest[32]; /* of the source and the files that it includes */
    int complete;             /* every include could be followed */
    clspec_buffer switches;   /* options to add to the build */
    char identity[CLSPEC_IDENTITY_SIZE];
} clspec_survey;

CLSPEC_INTERNAL void clspec_survey_build(const char *source, size_t length, const char *options, clspec_survey *out);
