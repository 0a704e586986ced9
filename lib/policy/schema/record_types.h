/*
 * Records are the entries of a list that have fields of their own. Each is a struct of policy.h
 * that begins with its origin.
 */
#pragma once

#include "lib/policy/schema/keys.h"

extern const struct record_type record_file_mask, record_variable_mask, record_aws_pair,
    record_requests, record_reason, record_silence;
