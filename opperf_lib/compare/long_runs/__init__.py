"""Long runs in pairs: when they are called for, how they are made and judged, and how a change is worded."""
