/* The tables of a recording, without their rows. */
#pragma once

#include "model/profile.h"

#include <sqlite3.h>

/* Makes a recording of an empty database. Gives SQLite's status. */
int tables_create(sqlite3 *database);

/* A statement that adds a row to a list's table: its id, and then the values of its fields. */
int tables_prepare_insert(sqlite3 *database, enum list list, sqlite3_stmt **insert);
