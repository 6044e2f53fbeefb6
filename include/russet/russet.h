#pragma once

// The whole API.

#include "russet/bench.h"
#include "russet/cache.h"
#include "russet/calibrate.h"
#include "russet/check.h"
#include "russet/compare.h"
#include "russet/compress.h"
#include "russet/error.h"
#include "russet/evaluate.h"
#include "russet/extract.h"
#include "russet/generate.h"
#include "russet/inspect.h"
#include "russet/limits.h"
#include "russet/model.h"
#include "russet/prepare.h"
#include "russet/quantize.h"
#include "russet/run.h"
#include "russet/samples.h"
#include "russet/text.h"
#include "russet/tokenizer.h"
#include "russet/version.h"
