#pragma once

#include "common/text.hpp"

namespace copool::monitoring {

using wording::counted;
using wording::in_quotes;
using wording::in_words;
using wording::readable;

}  // namespace copool::monitoring
