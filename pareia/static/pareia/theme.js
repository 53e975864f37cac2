// Runs before the page is drawn, so that a chosen theme does not flash the other one.
if (localStorage.pareiaTheme) document.documentElement.dataset.theme = localStorage.pareiaTheme;
