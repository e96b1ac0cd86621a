// The page loads uPlot as a plain script, before its own.
declare const uPlot: typeof import('../vendor/uplot/uPlot');
