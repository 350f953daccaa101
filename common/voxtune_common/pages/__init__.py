"""The look and the charts that the report and the Studio share."""
