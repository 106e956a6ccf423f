/*
 * Finds values in JSON text by paths such as "inputs.0.path". The path "." is the value itself.
 * The test ends if the text is not JSON in UTF-8, or a value is absent or of another type.
 */
#pragma once

#include "tests/support/check.h"

uint64_t number_at(const char *json, const char *path);
const char *string_at(const char *json, const char *path);

/* The values at several paths, as compact JSON. Spaces stand between paths and between values. */
const char *values_at(const char *json, const char *paths);

/* A line of values_at, or of string_at, for each element of the array at `array`. */
const char *rows_at(const char *json, const char *array, const char *paths);
const char *strings_at(const char *json, const char *array, const char *path);
