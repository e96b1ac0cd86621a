/* The page's files, which the build puts into the command. Each ends with a NUL. */
#pragma once

extern const char html_styles[];
extern const char html_modules[]; /* All of them, each after those that it imports. */
extern const char uplot_styles[];
extern const char uplot_script[];
extern const char uplot_licence[];
