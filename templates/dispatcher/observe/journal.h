/* This process's log in the capture. Each record is one line with a checksum, appended in one write. */

#pragma once

#include "base/buffer.h"

/* Starts a record of this type in an empty buffer. */
CLSPEC_INTERNAL void clspec_start_record(clspec_buffer *json, const char *type);

/* Closes the record, writes it and frees the buffer. After a write has failed, no other is tried: only a log's last
   line may be cut short. */
CLSPEC_INTERNAL void clspec_write_record(clspec_buffer *json);

/* Whether a write has failed, so that there is no use in capturing more. */
CLSPEC_INTERNAL int clspec_journal_is_closed(void);

/* Tells the user now, and whoever reads the capture, once for each format. It has one %s, for `detail`. */
CLSPEC_INTERNAL void clspec_write_note(const char *format, const char *detail);

/* Whether this process has written any record. */
CLSPEC_INTERNAL int clspec_has_journal(void);

/* Writes the last record. */
CLSPEC_INTERNAL void clspec_end_journal(void);
