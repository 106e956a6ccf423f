/*
 * Each reader takes any bytes, and fills a new sample_file, which after a failure is fit only to be
 * freed. Time and memory are proportional to the size of the file.
 */
#pragma once

#include "library/check/sample_file.h"

bool is_gcc_profile(struct cursor bytes);
bool read_gcc_profile(struct cursor bytes, struct sample_file *file, GError **error);

bool is_llvm_profile(struct cursor bytes);
bool read_llvm_profile(struct cursor bytes, struct sample_file *file, GError **error);

bool read_llvm_text_profile(struct cursor bytes, struct sample_file *file, GError **error);
