"""Components from which the dashboard's tabs are assembled."""
