/* keyfold: Spark's pair RDDs on MPI and HDF5.
 *
 * Every rank runs the same program and builds the same plan.
 *
 * A *transformation* returns a kf_rdd. It is local and lazy, copies its arguments, and never
 * returns NULL: an error is stored in the handle and reported by the action. The context owns every
 * handle.
 *
 * An *action* returns a kf_status. It is collective, and returns the same status and the same
 * kf_error() on every rank. */
#ifndef KEYFOLD_H
#define KEYFOLD_H

#include <keyfold/actions.h>
#include <keyfold/batches.h>
#include <keyfold/context.h>
#include <keyfold/escape.h>
#include <keyfold/files.h>
#include <keyfold/folds.h>
#include <keyfold/functions.h>
#include <keyfold/pairs.h>
#include <keyfold/records.h>
#include <keyfold/status.h>
#include <keyfold/steps.h>
#include <keyfold/transform.h>
#include <keyfold/types.h>

#endif
