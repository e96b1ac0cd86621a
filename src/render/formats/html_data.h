/* The page's data. It is private to the page, whose page/data.js describes it. */
#pragma once

#include "render/view.h"

render_function render_html_data;
