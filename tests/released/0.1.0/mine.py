import distsrc


class Mine(distsrc.Node):
    def start(self):
        if self.input is not None:
            self.claim(self.random.random())
