def choose(menu, words):
    menu.aboutToShow.emit()
    next(action for action in menu.actions() if words in action.text().replace("&", "")).trigger()
