#pragma once

#include <copool/config.hpp>
#include <copool/error.hpp>
#include <copool/event.hpp>
#include <copool/inspector.hpp>
#include <copool/lease.hpp>
#include <copool/params.hpp>
#include <copool/pool.hpp>
#include <copool/result.hpp>
#include <copool/shared.hpp>
#include <copool/sizing.hpp>
#include <copool/transaction.hpp>
#include <copool/types.hpp>
